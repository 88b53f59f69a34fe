/** Checks that a node still owns the rows that a statement was routed to, and retries the statement if not. */
package io.shardwright.router.ownership;
