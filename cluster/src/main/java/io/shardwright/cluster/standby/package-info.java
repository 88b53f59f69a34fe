/** The commands that list a node's standbys, promote one, or give a node another address. */
package io.shardwright.cluster.standby;
