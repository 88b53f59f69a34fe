/** The root of the command line: the list of commands, their help, and how failures are reported. */
package io.shardwright.app.command;
