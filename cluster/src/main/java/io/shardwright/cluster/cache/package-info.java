/** Which tables the routers may cache, and the Redis that can hold the answers. The caching itself is the router's. */
package io.shardwright.cluster.cache;
