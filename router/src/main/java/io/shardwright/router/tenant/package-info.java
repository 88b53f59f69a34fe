/** Limits how much each tenant runs at once. */
package io.shardwright.router.tenant;
