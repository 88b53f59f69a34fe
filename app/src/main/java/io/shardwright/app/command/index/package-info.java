/** The {@code index} commands, for global indexes. */
package io.shardwright.app.command.index;
