/** Runs a plan's steps on several nodes, and merges or gathers their rows. */
package io.shardwright.router.scatter;
