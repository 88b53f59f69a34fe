/** The failures that users read, with their SQLSTATEs. */
package io.shardwright.core.error;
