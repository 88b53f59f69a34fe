/** The plans that the router runs, and the arguments that they are made for. */
package io.shardwright.sql.plan;
