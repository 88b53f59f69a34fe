/**
 * The model of a workload, which is the same for every database: query patterns, their conditions and transactions.
 */
package io.shardwright.advisor.workload;
