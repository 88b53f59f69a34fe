/** The base classes, options and text formats that commands share. */
package io.shardwright.app.command.common;
