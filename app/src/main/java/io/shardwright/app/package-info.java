/** The program's entry point. */
package io.shardwright.app;
