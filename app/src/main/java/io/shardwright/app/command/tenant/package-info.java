/** The {@code tenant} commands. */
package io.shardwright.app.command.tenant;
