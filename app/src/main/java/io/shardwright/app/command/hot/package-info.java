/** The {@code hot} commands, for hot keys. */
package io.shardwright.app.command.hot;
