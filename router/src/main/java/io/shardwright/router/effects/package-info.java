/** What a statement does besides giving its answer, such as changing settings or reading the clock, made to work across nodes. */
package io.shardwright.router.effects;
