/** The {@code node} commands. */
package io.shardwright.app.command.node;
