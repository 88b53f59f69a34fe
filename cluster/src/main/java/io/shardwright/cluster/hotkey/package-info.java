/** Finds keys with far more than their share of statements, and caches, salts or isolates them. */
package io.shardwright.cluster.hotkey;
