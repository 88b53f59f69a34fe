/** Foreign keys whose rows may lie on different nodes, and the links among them whose rows never do. */
package io.shardwright.cluster.foreignkey;
