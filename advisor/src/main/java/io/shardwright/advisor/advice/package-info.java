/** The advisor's results, as plain records. */
package io.shardwright.advisor.advice;
