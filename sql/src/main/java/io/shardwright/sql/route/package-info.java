/** Finds what a statement needs and may do, and whether one node can run it unchanged. */
package io.shardwright.sql.route;
