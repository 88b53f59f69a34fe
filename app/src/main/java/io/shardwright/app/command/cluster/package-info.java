/** The commands that set up, inspect and repair a whole cluster. */
package io.shardwright.app.command.cluster;
