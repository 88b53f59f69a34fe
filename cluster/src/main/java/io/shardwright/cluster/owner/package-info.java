/** Uses the users' tables with their owners' rights, so that no user's code runs as the router's role. */
package io.shardwright.cluster.owner;
