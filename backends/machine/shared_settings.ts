/** Settings that several providers have. */

import { z } from "zod";

export const variableName = z.string().regex(/^[A-Za-z_]\w*$/, "Expected the name of a variable, such as GITHUB_TOKEN");

/** It has bash, git, a compiler and CPython. */
export const DEFAULT_IMAGE = "python:3.13";

export const passthrough = z.array(variableName).default([])
  .describe("Names of variables that commands get on this backend, beside those of terminal.env_passthrough.");

export const image = z.string().optional().describe(`An image that has bash. By default, ${DEFAULT_IMAGE}.`);
export const cpu = z.number().min(0).optional().describe("How many cores it may use. 0 means no limit.");
export const megabytes = z.int().min(0).optional();
