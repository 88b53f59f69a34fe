/** Accepts clients on a socket, and logs them in. */
package io.shardwright.router.server;
