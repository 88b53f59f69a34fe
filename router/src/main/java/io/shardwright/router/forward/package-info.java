/** Sends a statement to one node as the client wrote it, alone or in a batch. */
package io.shardwright.router.forward;
