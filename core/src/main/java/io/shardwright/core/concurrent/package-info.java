/** The one way to make threads, and to wait by polling. */
package io.shardwright.core.concurrent;
