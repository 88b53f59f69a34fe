/** The syntax tree. Each node knows its span in the text, because statements are rewritten by splicing text. */
package io.shardwright.sql.syntax;
