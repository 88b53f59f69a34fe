/** Keeps global indexes and keys that are unique across nodes in step with a client's writes. */
package io.shardwright.router.index;
