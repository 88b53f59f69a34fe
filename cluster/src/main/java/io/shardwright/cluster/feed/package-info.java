/** The triggers by which a node enforces the layout, and the feed that takes the changes they record to other nodes. */
package io.shardwright.cluster.feed;
