/** The cache of results for hot keys, and its invalidation. */
package io.shardwright.router.cache;
