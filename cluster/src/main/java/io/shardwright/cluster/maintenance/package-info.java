/** The lock under which one command at a time changes a cluster's layout. */
package io.shardwright.cluster.maintenance;
