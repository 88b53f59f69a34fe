/** Starts a router. Read on in {@code server}, where clients arrive, and {@code session}, where their statements begin. */
package io.shardwright.router;
