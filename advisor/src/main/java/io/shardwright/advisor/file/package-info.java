/** Opens users' files, and detects the layout of delimited text. */
package io.shardwright.advisor.file;
