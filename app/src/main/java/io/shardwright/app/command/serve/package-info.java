/** The commands that run servers until they are stopped: {@code up}, {@code router} and {@code demo}. */
package io.shardwright.app.command.serve;
