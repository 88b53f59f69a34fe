/** Reports on a cluster without changing it: its status, its design, and whether its data is as the layout says. */
package io.shardwright.cluster.inspect;
