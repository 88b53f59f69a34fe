/** General data structures that our libraries lack. */
package io.shardwright.core.collect;
