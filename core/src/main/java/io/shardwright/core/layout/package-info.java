/** Where a cluster's tables are: their groups, directives and global indexes. */
package io.shardwright.core.layout;
