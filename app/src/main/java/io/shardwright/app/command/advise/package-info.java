/** The commands that find and try out a design: {@code advise} and {@code rehearse}. */
package io.shardwright.app.command.advise;
