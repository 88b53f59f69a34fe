/** Finds the nodes of rows that are named by their ids, and makes sure of them while a statement runs. */
package io.shardwright.router.locate;
