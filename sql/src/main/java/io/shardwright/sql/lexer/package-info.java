/** Splits SQL into tokens and statements, and finds a statement's shape: its text without the literals. */
package io.shardwright.sql.lexer;
