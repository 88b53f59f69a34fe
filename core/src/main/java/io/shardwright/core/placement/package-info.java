/** The ways to draw a shard map, and to redraw it when a node comes or goes. */
package io.shardwright.core.placement;
