/** Quoting for SQL, JSON, and the text files that are packed with the classes. */
package io.shardwright.core.text;
