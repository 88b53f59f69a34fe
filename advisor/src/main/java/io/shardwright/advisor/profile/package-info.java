/** Statistics and samples of the loaded rows. */
package io.shardwright.advisor.profile;
