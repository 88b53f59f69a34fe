/** A user's design for sharding a database, and the file that holds it. */
package io.shardwright.core.design;
