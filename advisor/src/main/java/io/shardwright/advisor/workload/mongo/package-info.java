/** Reads MongoDB's commands, from its log, profiler or query sampler, into a workload. */
package io.shardwright.advisor.workload.mongo;
