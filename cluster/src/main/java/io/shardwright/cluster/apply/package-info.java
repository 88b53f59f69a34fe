/** Makes a cluster follow a design, by placing its tables and spreading their rows. */
package io.shardwright.cluster.apply;
