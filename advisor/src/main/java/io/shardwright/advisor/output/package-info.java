/** Writes the advice as terminal text, JSON, a design file and scripts. */
package io.shardwright.advisor.output;
