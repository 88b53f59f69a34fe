/** Routes a query or write, and picks how to run it: from the cache, on a standby, on one node or by a plan. */
package io.shardwright.router.execute;
