/** Recognises the format of each workload file, and hands it to its reader. */
package io.shardwright.advisor.workload.read;
