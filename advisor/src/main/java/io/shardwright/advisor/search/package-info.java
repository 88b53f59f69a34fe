/** Searches for the best design of the whole schema: groups, keys, reference tables and global indexes. */
package io.shardwright.advisor.search;
