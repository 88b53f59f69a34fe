/** The standbys that clients may read from, and how far behind each is. */
package io.shardwright.router.standby;
