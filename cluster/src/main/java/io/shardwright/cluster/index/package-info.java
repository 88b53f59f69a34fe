/**
 * Global indexes: their definitions, the way of an entry from a changed row to the node that owns its term, and building
 * and checking them.
 */
@NullMarked
package io.shardwright.cluster.index;

import org.jspecify.annotations.NullMarked;
