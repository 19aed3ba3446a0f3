"""The engines that run stages. Nothing else imports one."""
