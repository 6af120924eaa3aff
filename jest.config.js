// Class fields as tsconfig.json has them.
const jsc = {
  target: 'es2022',
  parser: { syntax: 'typescript' },
  transform: { useDefineForClassFields: false },
};

const common = {
  testEnvironment: '<rootDir>/test/support/jest/environment.js',
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transform: { '\\.ts$': ['@swc/jest', { jsc }] },
  roots: ['<rootDir>/test'],
};

export default {
  testTimeout: 180_000,
  // One more than CI has cores: many tests spend their time waiting for a deadline or a rebalance.
  maxWorkers: 3,
  globalSetup: '<rootDir>/test/support/jest/compile.js',
  reporters: ['default', '<rootDir>/test/support/jest/skipped-reporter.js'],
  projects: [
    { ...common, displayName: 'unit', testMatch: ['**/*.test.ts', '!**/*.kafka.test.ts'] },
    {
      ...common,
      displayName: 'kafka',
      testMatch: ['**/*.kafka.test.ts'],
      globalSetup: '<rootDir>/test/support/jest/setup.js',
      globalTeardown: '<rootDir>/test/support/jest/teardown.js',
    },
  ],
};
